import logging

import pytest
from readers.recordings import LATCHED, TYPES
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer


@pytest.fixture
def record(tmp_path, caplog):
    """Writes (topic, time, message) rows. The recorder's clock is far from their stamps, as in a simulation."""
    caplog.set_level(logging.INFO)

    def write(rows, storage="MCAP", latched=False, compression="NONE"):
        writer, connections = Writer(tmp_path / "bag", version=8, storage_plugin=StoragePlugin[storage]), {}
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
        with writer:
            for topic, time_s, message in sorted(rows, key=lambda row: row[1]):
                kind, qos = message.__msgtype__, [LATCHED] * latched
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=TYPES, offered_qos_profiles=qos)
                writer.write(connections[topic], 10**18 + round(time_s * 1e9), TYPES.serialize_cdr(message, kind))
        return tmp_path / "bag"

    return write
