prompt=$(cat)
echo "$SELFMEND_ROLE" >> "$HOME/asked"
case "$SELFMEND_ROLE $prompt" in
  rewrite*) sed 's/1 [/] 0/note("mended")/' healing.py > new; mv new healing.py ;;
  plan*) echo '{"steps": ["Do <sketch>.", "Do <paint>."]}' ;;
  solve*) for name in $(echo "$prompt" | grep -o 'Do <[a-z]*>' | tr -d '<>' | cut -c4-)
          do echo done > "$name"; [ "$name" != sketch ] || break; done ;;
esac
