# shellcheck shell=bash
# Completes tailrace's commands and options from its own help, and files elsewhere.
_tailrace() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
    choices=$("$1" --help | sed -n '/^subcommands:/I,$s/^  \([a-z-]\+\)\( .*\)\?$/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --log-format ]]; then
    choices='text json'
  else
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tailrace tailrace
