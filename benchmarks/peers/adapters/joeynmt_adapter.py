"""Train Joey NMT to a given exact match, and then decode with a beam as wide as showsay's."""

import logging
import time
from contextlib import suppress
from pathlib import Path

import torch
from job_loop import serve_jobs
from joeynmt.config import parse_global_args, set_validation_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager


class FinishedError(Exception):
    pass


def build_config(directory: Path, seed: int) -> dict:
    """A small LSTM with Luong attention, of about the size of showsay's."""
    recurrent = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "dropout": 0.0}
    embeddings = {"embedding_dim": 32, "dropout": 0.0}
    return {
        "name": "comparison",
        "model_dir": str(directory),
        "use_cuda": False,
        "random_seed": seed,
        "data": {
            "train": str(directory / "train"),
            "dev": str(directory / "test"),
            "src": {"lang": "source", "level": "word"},
            "trg": {"lang": "target", "level": "word"},
        },
        "testing": {
            "beam_size": 4,
            "batch_size": 100,
            "eval_metrics": ["sequence_accuracy"],
            "max_output_length": 40,
        },
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.005,
            "scheduling": "exponential",
            "decrease_factor": 0.99,
            "clip_grad_norm": 1.0,
            "batch_size": 24,
            "epochs": 100_000,
            "logging_freq": 10,
            "validation_freq": 10,
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "normal",
            "embed_init_weight": 1.0,
            "encoder": {**recurrent, "embeddings": embeddings, "hidden_size": 48, "bidirectional": True},
            "decoder": {
                **recurrent,
                "embeddings": embeddings,
                "hidden_size": 96,
                "hidden_dropout": 0.1,
                "attention": "luong",
                "init_hidden": "bridge",
            },
        },
    }


def train_to_goal(directory, seed, goal, limit_s):
    directory = Path(directory)
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of torch, which is not training
    result = {"seconds": 0.0, "exact": 0.0}

    class TimedTrainManager(TrainManager):
        def _validate(self, valid_data):
            nonlocal started_s
            result["seconds"] += time.perf_counter() - started_s
            outputs = predict(
                self.model, valid_data, self.device, self.n_gpu, args=self.dev_cfg, autocast=self.autocast
            )[2]
            exact = sum(
                output == reference for output, reference in zip(outputs, references, strict=True)
            ) / len(references)
            result["exact"] = max(result["exact"], exact)
            if exact >= goal or result["seconds"] > limit_s:
                raise FinishedError
            started_s = time.perf_counter()

    references = (directory / "test.target").read_text(encoding="utf-8").splitlines()
    started_s = time.perf_counter()
    args = parse_global_args(build_config(directory, seed), rank=0, mode="train")
    model, training, test, _ = prepare(args, rank=0, mode="train")
    trainer = TimedTrainManager(
        rank=0,
        model=model,
        model_dir=args.model_dir,
        device=args.device,
        n_gpu=args.n_gpu,
        num_workers=args.num_workers,
        autocast=args.autocast,
        seed=args.seed,
        train_args=args.train,
        dev_args=set_validation_args(args.test),
    )
    with suppress(FinishedError):
        trainer.train_and_validate(train_data=training, valid_data=test)
    decodings_s = []
    for _ in range(5):
        started_s = time.perf_counter()
        predict(model, test, args.device, args.n_gpu, args=args.test, autocast=args.autocast)
        decodings_s.append(time.perf_counter() - started_s)
    return result["seconds"], result["exact"], min(decodings_s)


logging.disable()
serve_jobs(train_to_goal)
