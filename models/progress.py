"""Stages report progress through logging, so they need not know who, if anyone, is watching."""

import logging

LOGGER = logging.getLogger("groundswell.progress")


def report_progress(step: str, posts: int) -> None:
    LOGGER.debug("%s %d", step, posts)
