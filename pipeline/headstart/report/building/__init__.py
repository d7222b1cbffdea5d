"""Fits bound pages into the site that MkDocs or Zensical builds."""
