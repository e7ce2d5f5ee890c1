"""Roles as functions of a symbol's context, which is the form that learned roles have."""
