# This folder holds the scripts of the backup document.
echo '{"ok":false,"message":"The host cannot freeze filesystems or run checks yet."}'
