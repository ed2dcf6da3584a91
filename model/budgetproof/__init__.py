"""Proofs and counterexamples for the token budgets of LLM agent trees."""
