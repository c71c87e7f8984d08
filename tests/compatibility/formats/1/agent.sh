prompt=$(cat)
case "$SELFMEND_ROLE $prompt" in
  rewrite*) plan=$(grep -l 'exit 7' *.py); sed 's/exit 7/touch made/' $plan > new; mv new $plan ;;
  solve*'<stuck>'*) echo >> "$HOME/turns"; wc -l < "$HOME/turns" | tr -d ' ' > number ;;
  solve*'<held>'*) echo done > held ;;
  solve*'<first>'*) echo done > first ;;
  solve*'<second>'*) echo done > second ;;
  solve*'<away>'*) [ -z "$HANG" ] || { touch "$HANG"; sleep 60; }; echo done > away ;;
esac
