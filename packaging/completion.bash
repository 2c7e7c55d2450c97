# shellcheck shell=bash
# Completes any ECOS command from its own --help. It is installed under each command's name.
_ecos() {
  local word=${COMP_WORDS[COMP_CWORD]} help commands each choices=""
  help=$("$1" --help 2>/dev/null)
  commands=$(awk 'listed && /^  [a-z]/ { print $1 } /^(Subcommands|SUBCOMMANDS):/ { listed = 1 }' <<<"$help")
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [ "$each" != -- ] || return 0
    if [ -n "$commands" ] && grep -qxF -- "$each" <<<"$commands"; then
      help=$("$1" "$each" --help 2>/dev/null)
      commands=
    fi
  done
  if [[ $word == -* ]]; then
    choices=$(grep -oE '^(  |          )(-[a-z], *)?--[^ ]*' <<<"$help" | grep -oE -- '--[a-z][a-z0-9-]*')
  elif [ "$3" != --config ]; then
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _ecos "${BASH_SOURCE[0]##*/}"
