"""The agent runs tasks on an instance. It needs Python 3.9, grpcio and protobuf, and knows no harness."""

PROTOCOL = 1
EPOCH_KEY = "perftui-epoch"
HEARTBEAT_SECONDS = 2.0
MAX_MESSAGE_BYTES = 256 * 2**20
CHUNK_BYTES = 2**19
BUNDLE_FORMAT = 2
