"""Results as text, JSON, JUnit XML, Markdown and a page."""

from budgetproof.reports.junit import junit_xml
from budgetproof.reports.markdown import markdown_text
from budgetproof.reports.pages import render_page
from budgetproof.reports.rows import Row, Status

__all__ = ["Row", "Status", "junit_xml", "markdown_text", "render_page"]
