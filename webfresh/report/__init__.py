"""Events and history as text, Markdown, HTML and Atom. Text from sites stays text in each."""
