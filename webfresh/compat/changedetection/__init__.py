"""The watches of changedetection.io, as jobs with their history."""

TOOL = "changedetection.io"
