complete -c gsub -a '(gsub completion --line (commandline -cp) 2>/dev/null)'
