"""Segment Anything 2 (Ravi et al. 2024) as stateless torch modules with fixed input shapes."""

import torch
from transformers.models.sam2_video import Sam2VideoConfig, Sam2VideoModel
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from showsay_vision.models.onnx_export import TraceableModule
from showsay_vision.models.sam_parts import MEMORY_FRAME_COUNT, SamPart

_PATCH_PX = 16


class _SamModule(torch.nn.Module):
    def __init__(self, model: Sam2VideoModel) -> None:
        super().__init__()
        self.model = model

    def decode_masks(
        self, points: torch.Tensor, labels: torch.Tensor, *features: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """Return (3, h, w) mask logits, (3,) predicted IoUs and a (1,) presence logit."""
        fine, middle, coarse = features
        sparse, dense = self.model.prompt_encoder(points[None, None], labels[None, None], None, None)
        logits, ious, _, presence = self.model.mask_decoder(
            coarse, self.model.get_image_wide_positional_embeddings(), sparse, dense, True, [fine, middle]
        )
        return logits[0, 0], ious[0, 0], presence[0, 0]


class _ImageEncoder(_SamModule):
    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, middle, coarse = self.model.vision_encoder(image, return_dict=True).fpn_hidden_states
        return self.model.mask_decoder.conv_s0(fine), self.model.mask_decoder.conv_s1(middle), coarse


class _PromptDecoder(_SamModule):
    def forward(
        self, points: torch.Tensor, labels: torch.Tensor, *features: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        fine, middle, coarse = features
        coarse = coarse + self.model.no_memory_embedding.reshape(1, -1, 1, 1)
        return self.decode_masks(points, labels.int(), fine, middle, coarse)


class _MemoryEncoder(_SamModule):
    def forward(self, mask: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        config = self.model.config
        scaled = mask[None, None] * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        memory: torch.Tensor = self.model.memory_encoder(coarse, scaled)[0]
        return memory[0].flatten(1).T


class _MemoryDecoder(_SamModule):
    """`memories` are the prompted frame's and then the most recent frames', oldest first."""

    def __init__(self, model: Sam2VideoModel) -> None:
        super().__init__(model)
        shape = torch.Size((1, 1, *model.backbone_feature_sizes[-1]))
        with torch.no_grad():
            spatial, query = (
                encoding(shape, torch.device("cpu"), torch.float32).flatten(2).permute(2, 0, 1)
                for encoding in (
                    model.memory_encoder.position_encoding,
                    model.vision_encoder.neck.position_encoding,
                )
            )
            # The model keeps the prompted frame's encoding last, and that of frame t - n at index n - 1.
            temporal = model.memory_temporal_positional_encoding[[-1, *range(MEMORY_FRAME_COUNT - 2, -1, -1)]]
            self.memory_positions = torch.nn.Buffer((spatial + temporal).flatten(0, 1))
            self.query_positions = torch.nn.Buffer(query)

    def forward(self, memories: torch.Tensor, *features: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, middle, coarse = features
        attended = self.model.memory_attention(
            coarse.flatten(2).permute(2, 0, 1),
            memories.flatten(0, 1)[:, None],
            self.query_positions,
            self.memory_positions,
        )
        coarse = attended.squeeze(1).transpose(1, 2).reshape(coarse.shape)
        no_point = torch.zeros(1, 2), -torch.ones(1, dtype=torch.int32)
        return self.decode_masks(*no_point, fine, middle, coarse)


def build_sam_module(source: str, part: SamPart, side_px: int) -> TraceableModule:
    """Build one part of the model for a smaller image than the 1024 px it was trained on.

    Args:
        source: Hub name or directory of the checkpoint.
        part: Which network to build.
        side_px: Side of the square input image, a multiple of 32.

    Returns:
        The module, and example inputs by name.
    """
    disable_progress_bar()  # type: ignore[no-untyped-call]
    set_verbosity_error()  # type: ignore[no-untyped-call]
    grid_size = side_px // _PATCH_PX
    config = Sam2VideoConfig.from_pretrained(source)
    config.image_size = config.prompt_encoder_config.image_size = side_px
    config.vision_config.backbone_feature_sizes = [[grid_size * scale] * 2 for scale in (4, 2, 1)]
    config.memory_attention_rope_feat_sizes = [grid_size, grid_size]
    # Attention windows larger than the feature map would be mostly padding.
    backbone = config.vision_config.backbone_config
    window_size = min(backbone.window_size_per_stage[2], grid_size)
    backbone.window_size_per_stage = [*backbone.window_size_per_stage[:2], window_size, window_size // 2]
    model = Sam2VideoModel.from_pretrained(source, config=config).eval().requires_grad_(False)
    image = torch.zeros(1, 3, side_px, side_px)
    if part == "image-encoder":
        return _ImageEncoder(model), {"image": image}
    features = dict(zip(("fine", "middle", "coarse"), _ImageEncoder(model)(image), strict=True))
    if part == "prompt-decoder":
        return _PromptDecoder(model), {"points": torch.zeros(2, 2), "labels": torch.ones(2), **features}
    if part == "memory-encoder":
        return _MemoryEncoder(model), {"mask": image[0, 0], "coarse": features["coarse"]}
    memories = torch.zeros(MEMORY_FRAME_COUNT, grid_size**2, config.memory_encoder_output_channels)
    return _MemoryDecoder(model), {"memories": memories, **features}
