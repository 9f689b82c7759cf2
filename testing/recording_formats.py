"""Writers of one episode in each supported recording format. Each returns the cells of a lesson row."""

import json
import struct
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.video import index_video, read_video
from showsay.formats.rgbd.depth import register_depth
from showsay.formats.rosbag.reader import get_known_types
from showsay.scene import Camera, DepthCamera

START_NS = 1_700_000_000 * 10**9
COLOR_TOPIC, DEPTH_TOPIC = "/camera/rgb/image_color", "/camera/depth/image_raw"


@dataclass(frozen=True)
class RecordedEpisode:
    times_s: np.ndarray
    rgb: np.ndarray  # (T, H, W, 3)
    depth_mm: np.ndarray | None
    samples: np.ndarray
    depth_camera: DepthCamera | None = None

    @classmethod
    def read(cls, audio, video, depth=None, step=1):
        def read_frames(path, is_depth):
            index = index_video(path)
            return np.array(
                list(read_video(path, index, range(0, len(index.timestamps), step), depth=is_depth))
            )

        times_s = index_video(video).times_s[::step]
        return cls(times_s, read_frames(video, False), depth and read_frames(depth, True), read_audio(audio))

    @property
    def camera(self):
        return Camera.from_kinect_width(self.rgb.shape[2])

    def unregister_depth(self):
        """Return a copy with depth from a smaller, wider-angle sensor, offset by 4 cm and rotated."""
        depth_intrinsics = self.camera.resize(self.camera.width * 3 // 4, self.camera.height * 3 // 4)
        depth_intrinsics, pose = (
            replace(depth_intrinsics, fx=depth_intrinsics.fx * 0.9, fy=depth_intrinsics.fy * 0.9),
            np.eye(4),
        )
        pose[:3, :3], pose[0, 3] = Rotation.from_rotvec([0.01, -0.02, 0.015]).as_matrix(), 0.04
        color_camera = DepthCamera(self.camera, np.linalg.inv(pose))
        depth_mm = [
            np.rint(register_depth(frame_mm / 1000, color_camera, depth_intrinsics) * 1000)
            for frame_mm in self.depth_mm
        ]
        return replace(
            self, depth_mm=np.array(depth_mm, np.uint16), depth_camera=DepthCamera(depth_intrinsics, pose)
        )


def write_frame_directories(directory, episode, floats=False):
    """Write timestamped PNG frames. Depth is 16-bit PNG or, with `floats`, meters with NaN holes."""
    for name in "rgb", "depth":
        (directory / name).mkdir(parents=True)
    for index, (rgb, depth_mm) in enumerate(zip(episode.rgb, episode.depth_mm, strict=True)):
        Image.fromarray(rgb).save(directory / f"rgb/{index}.png", compress_level=0)
        if floats:
            np.save(directory / f"depth/{index}.npy", _convert_to_meters(depth_mm))
        else:
            Image.fromarray(depth_mm).save(directory / f"depth/{index}.png", compress_level=0)
    lines = (f"{index},{time_s},{time_s + 0.01}" for index, time_s in enumerate(episode.times_s))
    (directory / "times.csv").write_text("\n".join(["frame,video_s,depth_s", *lines]))
    camera = asdict(episode.camera)
    if depth_camera := episode.depth_camera:
        pose = {
            "rotation": depth_camera.to_colour[:3, :3].tolist(),
            "translation_m": depth_camera.to_colour[:3, 3].tolist(),
        }
        camera["depth"] = asdict(depth_camera.camera) | pose
    (directory / "camera.json").write_text(json.dumps(camera))
    names = {"video": "rgb", "depth": "depth", "times": "times.csv", "camera": "camera.json"}
    return {column: directory / name for column, name in names.items()}


def write_phone_video(path, episode, quarter_turns=0, frame_slice=slice(None)):
    """Write H.264 with rotation metadata, or WebM without a duration or index, as a browser streams it.

    Only the frames in `frame_slice` are written, each with its original timestamp.
    """
    webm = path.suffix == ".webm"
    with av.open(path, "w", options={"live": "1"} if webm else {}) as file:
        options = {"deadline": "realtime", "cpu-used": "8", "b": "2M"} if webm else {"preset": "ultrafast"}
        video_stream = file.add_stream("libvpx" if webm else "libx264", 30, options)
        video_stream.cctx.height, video_stream.cctx.width = np.rot90(episode.rgb[0], -quarter_turns).shape[:2]
        video_stream.cctx.pix_fmt, video_stream.cctx.time_base = "yuv420p", Fraction(1, 1000)
        if quarter_turns:
            video_stream.set_display_rotation(90 * quarter_turns)
        audio_stream = file.add_stream("libopus" if webm else "aac", RATE_HZ, layout="mono")
        speech = av.AudioFrame.from_ndarray(episode.samples[None], "fltp", "mono")
        speech.sample_rate, speech.pts = RATE_HZ, 0
        packets = audio_stream.encode(speech) + audio_stream.encode()
        for time_s, rgb in zip(episode.times_s[frame_slice], episode.rgb[frame_slice], strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(rgb, -quarter_turns)), "rgb24")
            frame.pts, frame.time_base = round(time_s * 1000), Fraction(1, 1000)
            packets += video_stream.encode(frame)
        file.mux(sorted(packets + video_stream.encode(), key=lambda packet: packet.dts * packet.time_base))
    return {"video": path}


class BagBuilder:
    """Collects ROS messages, and writes a ROS 1 .bag or a ROS 2 directory of MCAP or SQLite."""

    def __init__(self, ros1):
        self.ros1, self.types, self.messages = ros1, get_known_types(ros1), []

    def build_message(self, message_type, *values, **fields):
        return self.types.types[message_type.replace("/", "/msg/")](*values, **fields)

    def build_header(self, time_s, frame):
        stamp = self.build_message("builtin_interfaces/Time", *divmod(START_NS + round(time_s * 1e9), 10**9))
        sequence_field = [0] if self.ros1 else []
        return self.build_message("std_msgs/Header", *sequence_field, stamp, frame)

    def add_message(self, topic, time_s, message):
        self.messages.append((START_NS + round(time_s * 1e9), topic, message))

    def add_image(self, topic, time_s, pixels, encoding, frame="rgb", latency_s=0.0):
        data = np.frombuffer(pixels.tobytes(), np.uint8)
        shape = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), len(data) // len(pixels)
        self.add_message(
            topic,
            time_s + latency_s,
            self.build_message("sensor_msgs/Image", self.build_header(time_s, frame), *shape, data),
        )

    def add_compressed_image(self, topic, time_s, pixels, frame="rgb"):
        """Encode as image_transport does: JPEG for color, a header and PNG for depth (inverse if float)."""
        name, prefix = "rgb8; jpeg compressed bgr8", b""
        if pixels.ndim == 2:
            scale, shift = 100 * 101, 1 - 100 * 101 / 10
            name, prefix = "16UC1; compressedDepth png", struct.pack("<iff", 0, scale, shift)
            if pixels.dtype.kind == "f":
                name, pixels = (
                    "32FC1; compressedDepth",
                    np.nan_to_num(scale / pixels + shift).astype(np.uint16),
                )
        Image.fromarray(pixels).save(
            file := BytesIO(), "PNG" if prefix else "JPEG", compress_level=1, quality=90
        )
        data = np.frombuffer(prefix + file.getvalue(), np.uint8)
        self.add_message(
            topic,
            time_s,
            self.build_message("sensor_msgs/CompressedImage", self.build_header(time_s, frame), name, data),
        )

    def add_camera_info(self, topic, camera, frame):
        matrices = (
            np.zeros(5),
            camera.matrix.ravel(),
            np.eye(3).ravel(),
            (camera.matrix @ np.eye(3, 4)).ravel(),
        )
        roi = self.build_message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = self.build_header(0, frame), camera.height, camera.width, "plumb_bob", *matrices, 0, 0, roi
        self.add_message(topic, 0, self.build_message("sensor_msgs/CameraInfo", *fields))

    def add_transform(self, parent, child, pose):
        translation = self.build_message("geometry_msgs/Vector3", *pose[:3, 3])
        rotation = self.build_message(
            "geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat()
        )
        transform = self.build_message("geometry_msgs/Transform", translation, rotation)
        stamped_transform = self.build_message(
            "geometry_msgs/TransformStamped", self.build_header(0, parent), child, transform
        )
        self.add_message("/tf_static", 0, self.build_message("tf2_msgs/TFMessage", [stamped_transform]))

    def add_audio(self, data, duration_s, topic="/audio/audio", start_s=0.0):
        chunks = np.array_split(np.frombuffer(data, np.uint8), 50)
        for index, chunk in enumerate(chunks, 1):
            self.add_message(
                topic,
                start_s + duration_s * index / 50,
                self.build_message("audio_common_msgs/AudioData", chunk),
            )

    def write(self, path, storage="MCAP", compression=None):
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self.types.serialize_ros1
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.types.serialize_cdr
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        with writer:
            topic_types = {topic: message.__msgtype__ for _, topic, message in self.messages}
            connections = {
                topic: writer.add_connection(topic, message_type, typestore=self.types)
                for topic, message_type in topic_types.items()
            }
            for time_ns, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                writer.write(connections[topic], time_ns, serialize(message, topic_types[topic]))
        return path


def write_bag(path, episode, storage="MCAP", floats=False, compressed=False):
    """Write a bag. Unless `compressed`, depth arrives 0.1 s late and its third frame is dropped."""
    bag, frame = BagBuilder(path.suffix == ".bag"), "ir" if episode.depth_camera else "rgb"
    bag.add_camera_info("/camera/rgb/camera_info", episode.camera, "rgb")
    if episode.depth_camera:
        bag.add_camera_info("/camera/depth/camera_info", episode.depth_camera.camera, frame)
        mount = np.eye(4)[[2, 0, 1, 3]] * [-1, -1, 1, 1]  # an optical frame, as seen from its camera's body
        bag.add_transform("body", "rgb", mount)
        bag.add_transform("body", frame, mount @ episode.depth_camera.to_colour)
    for index, (time_s, rgb, depth_mm) in enumerate(
        zip(episode.times_s, episode.rgb, episode.depth_mm, strict=True)
    ):
        depth = _convert_to_meters(depth_mm) if floats else depth_mm
        if compressed:
            bag.add_compressed_image(f"{COLOR_TOPIC}/compressed", time_s, rgb)
            bag.add_compressed_image(f"{DEPTH_TOPIC}/compressedDepth", time_s + 0.01, depth, frame)
        else:
            bag.add_image(COLOR_TOPIC, time_s, rgb[..., ::-1], "bgr8")
            if index != 2:
                bag.add_image(
                    DEPTH_TOPIC, time_s + 0.01, depth, "32FC1" if floats else "16UC1", frame, latency_s=0.1
                )
    bag.add_audio(
        (episode.samples.clip(-1, 1) * 32767).astype("<i2").tobytes(), len(episode.samples) / RATE_HZ
    )
    return {"video": bag.write(path, storage)}


def _convert_to_meters(depth_mm):
    return np.where(depth_mm > 0, depth_mm / 1000, np.nan).astype(np.float32)
