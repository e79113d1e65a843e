#compdef gsub
_gsub() {
  compadd -- ${(f)"$(${words[1]} completion --line "${words[1,CURRENT]}" 2>/dev/null)"}
  _files
}
compdef _gsub gsub
