"""Annotation projects: schemes, blind double annotation, settling, import and export."""
