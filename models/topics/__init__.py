"""Which posts are about a topic, after Ciceri et al. (2015), "When food matters", section 3."""

from groundswell.models.topics.gate import TopicGate
from groundswell.models.topics.settings import Settings
from groundswell.models.topics.topic import Topic

__all__ = ["Settings", "Topic", "TopicGate"]
