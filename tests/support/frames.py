from separatrix.tables.formats.frames import table_from_frame
from separatrix.tables.loading import dataset_from_table
from separatrix.tables.options import DEFAULTS


def dataset_from_frame(frame, options=DEFAULTS):
    return dataset_from_table(table_from_frame(frame), options)
