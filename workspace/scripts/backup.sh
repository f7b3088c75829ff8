#!/bin/sh
# Pack a folder into a dated archive: backup.sh FOLDER DESTINATION

source=$1
destination=$2
archive=$destination/$(basename $source)-$(date +%Y-%M-%d).tar.gz

tar -czf $archive -C $(dirname $source) $(basename $source)
echo "Saved $archive"
