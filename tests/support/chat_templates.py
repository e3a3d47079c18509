"""Small chat templates, each with the habits of some real ones."""

CHATML = """\
{%- if tools %}{{ '<|im_start|>system\\n' ~ tools | tojson ~ '<|im_end|>\\n' }}{% endif %}
{%- set last = namespace(question=0) %}
{%- for m in messages if m.role == 'user' %}{% set last.question = messages.index(m) %}{% endfor %}
{%- for m in messages %}
    {{- '<|im_start|>' + m.role + '\\n' }}
    {%- if m.reasoning_content and loop.index0 > last.question %}
        {{- '<think>\\n' + m.reasoning_content + '\\n</think>\\n\\n' }}
    {%- endif %}
    {%- if m.role == 'assistant' %}
        {{- m.content.split('</think>')[-1] }}
    {%- else %}
        {{- m.content.replace('/no_think', '') | trim }}
    {%- endif %}
    {%- for call in m.tool_calls %}
        {%- set given = call.function.arguments %}
        {{- '\\n' * (not loop.first or m.content != '') }}
        {{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
        {{- (given if given is string else given | tojson) + '}\\n</tool_call>' }}
    {%- endfor %}
    {{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\\n' }}
    {%- if enable_thinking is false or '/no_think' in messages[0].content %}
        {{- '<think>\\n\\n</think>\\n\\n' }}
    {%- endif %}
{%- endif %}"""
"""It drops earlier reasoning, reads a switch, and takes only text."""

OPENERS = """\
{%- for m in messages %}
    {{- '<|' + m.role.replace('tool', 'observation') + '|>' }}
    {%- for part in m.content if m.content is not string %}
        {{- part.text | trim if part.type == 'text' else '<|image|>' if part.type == 'image' }}
    {%- else %}
        {{- m.content }}
    {%- endfor %}
    {%- for call in m.tool_calls %}
        {{- '<tool_call>' + call.function.name }}
        {%- for key, value in call.function.arguments | dictsort %}
            {{- '<arg_key>' + key + '</arg_key><arg_value>' ~ value ~ '</arg_value>' }}
        {%- endfor %}
        {{- '</tool_call>' }}
    {%- endfor %}
{%- endfor %}
{%- if add_generation_prompt %}<|assistant|>{% endif %}"""
"""It builds its roles' controls, ends a turn by opening the next, and takes parts."""
