"""Searches over sets. They know an oracle and nothing about models."""
