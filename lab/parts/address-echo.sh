# checkip.amazonaws.com, which tells a caller its own address.
# shellcheck shell=bash
mkdir -p www/checkip.amazonaws.com
echo "$ADDRESS" >www/checkip.amazonaws.com/index.html
