"""Tells what a sentence asks for, from rules and examples, with no language model."""

from mishu.intents.classifier import Classifier
from mishu.intents.values import CLOSE, FITS, SURE, Intent, Match

__all__ = ["CLOSE", "FITS", "SURE", "Classifier", "Intent", "Match"]
