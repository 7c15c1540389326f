"""A program as a JavaScript module, and as a calculator page over that module."""

from bnclass.deploy.web.module import module
from bnclass.deploy.web.page import page
