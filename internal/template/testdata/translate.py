"""Puts SAM templates through the real translator, with no network: a JSON list in, a JSON list out.

With the argument "policies" it lists each policy template's parameters instead.
"""

import json
import sys
from typing import Any

from samtranslator.parser.parser import Parser
from samtranslator.policy_template_processor.processor import PolicyTemplatesProcessor
from samtranslator.translator.arn_generator import ArnGenerator
from samtranslator.translator.translator import Translator


def translate(template: dict[str, Any]) -> Any:
    ArnGenerator.BOTO_SESSION_REGION_NAME = "us-east-1"
    return Translator({}, Parser()).translate(template, {})


if sys.argv[1:] == ["policies"]:
    templates = PolicyTemplatesProcessor.get_default_policy_templates_json()["Templates"]
    json.dump({name: list(template["Parameters"]) for name, template in templates.items()}, sys.stdout)
else:
    json.dump([translate(template) for template in json.load(sys.stdin)], sys.stdout)
