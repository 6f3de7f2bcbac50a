"""Agents: a model, tools and a strategy, as a flow."""
