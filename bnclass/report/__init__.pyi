from .explanations import (
    print_explanation as print_explanation,
    print_sensitivity as print_sensitivity,
)
from .folder import prepare_for_evaluation as prepare_for_evaluation, write_results as write_results
from .history import read_test_history as read_test_history
from .page import write_report as write_report
from .pictures import draw as draw, draw_tornado as draw_tornado, draw_waterfall as draw_waterfall
from .summaries import notebook_html as notebook_html, show as show
from .terminal import (
    print_comparison as print_comparison,
    print_evaluation as print_evaluation,
    print_saved_model as print_saved_model,
)
