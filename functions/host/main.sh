# shellcheck shell=bash
: "${SSM_operation:?The SSM agent passed no parameters. Update it to 3.3.2746.0 or later.}"
