{% macro feed(id, title, link, posts) %}
<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ id }}</id>
<title>{{ title }}</title>
<updated>{{ iso(posts[0].time if posts else 0) }}</updated>
<author><name>webfresh</name></author>
{% if link is web %}
<link href="{{ link }}"/>
{% endif %}
{% for post in posts %}{{ post.xml|safe }}{% endfor %}
</feed>
{% endmacro %}

{% macro entry(id, title, time, link, job, content) %}
<entry>
<id>{{ id }}</id>
<title>{{ title }}</title>
<updated>{{ iso(time) }}</updated>
<author><name>{{ job.name }}</name></author>
{% if link is web %}
<link href="{{ link }}"/>
{% endif %}
{% for tag in job.tags %}
<category term="{{ tag }}"/>
{% endfor %}
<content type="html">{{ content }}</content>
</entry>
{% endmacro %}
