echo "script of $1"
