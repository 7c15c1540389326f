"""What a model has learned, as blocks that a page, a notebook or the terminal can show."""

from bnclass.report.summaries.api import Summary, show
from bnclass.report.summaries.notebook import notebook_html
from bnclass.report.summaries.whole_model import learned_blocks, size_of
