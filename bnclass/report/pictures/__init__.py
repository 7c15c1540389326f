"""Drawings and charts, as SVG, PNG or PDF."""

from bnclass.report.pictures import charts
from bnclass.report.pictures.canvas import Picture, colour
from bnclass.report.pictures.drawing import draw, is_drawable, network_picture
from bnclass.report.pictures.effect_curves import effect_chart
from bnclass.report.pictures.tornado import draw_tornado, widest_swings
from bnclass.report.pictures.waterfall import draw_waterfall, summarise_row
