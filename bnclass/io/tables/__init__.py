"""Data files: delimited text, Excel, Parquet and ARFF."""

from bnclass.io.tables.csv_reader import split_text
from bnclass.io.tables.csv_writer import write_csv
from bnclass.io.tables.data_file import DataFile, Networks, frames_of, is_stream, opened, read_data
from bnclass.io.tables.numerals import parse_numbers
