"""The sizes past which the playground refuses a request. The page is told them, so it can say so sooner."""

MAX_UPLOAD_BYTES = 64 << 20
MAX_REQUEST_BYTES = 2 << 20
MAX_POINTS = 2000
MAX_COORDINATE = 1e100  # its square is still a number
MAX_NAME_LENGTH = 500
MAX_LAYERS = 4
MAX_UNITS = 8
MAX_EPOCHS_PER_FRAME = 10
MAX_COUNT = 2**53  # the largest whole number that the page can hold
