<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ id }}</id>
<title>webfresh changes</title>
<updated>{{ iso(updated) }}</updated>
<author><name>webfresh</name></author>
{% for item, id, content in entries %}
<entry>
<id>{{ id }}</id>
<title>{{ item.job.name }}: {{ summary_of(item.version.change) }}</title>
<updated>{{ iso(item.version.time) }}</updated>
{% if item.job.link is web %}
<link href="{{ item.job.link }}"/>
{% endif %}
{% for tag in item.job.tags %}
<category term="{{ tag }}"/>
{% endfor %}
<content type="html">{{ content }}</content>
</entry>
{% endfor %}
</feed>
