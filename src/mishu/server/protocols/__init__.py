"""Other people's protocols, under the same keys and permissions. Each follows its own rules on unknown fields."""
