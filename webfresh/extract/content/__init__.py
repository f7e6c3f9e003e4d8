"""The `content` filter: a page's subject as Markdown, and the text around it apart."""
