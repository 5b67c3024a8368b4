"""A second reader, be it a language model or a person.

`questions` chooses the authors and what a model may see of them, and `prompt` words the request and reads the
answer. `truth` scores the study's places against a sample that a person coded.
"""
