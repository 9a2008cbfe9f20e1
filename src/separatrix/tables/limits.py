"""The sizes past which input is refused."""

MAX_LEVELS = 100_000
MAX_TERMS = 2_000_000
MAX_TEXT_COLUMNS = 100_000
MAX_POWER = 9
MAX_SPLINE_DF = 99
MAX_FORMULA_LENGTH = 10_000
MAX_FORMULA_TERMS = 100_000
MAX_LINE_BYTES = 16 << 20
MAX_SHEET_CELLS = 200_000_000

# Real tables shrink 3 to 30 times. Anything may unpack to the first size; larger ones are held to the ratio.
FREELY_UNPACKED_BYTES = 512 << 20
MAX_UNPACKING_RATIO = 200
