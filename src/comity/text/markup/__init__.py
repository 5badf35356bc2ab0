"""Turn HTML, Markdown, BBCode and chat marks into what a reader sees. See `resolve`."""
