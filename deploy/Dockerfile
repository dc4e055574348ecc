# An image for untrusted code: sh, Python and Node.js, run by a user who is not root.
FROM node:22-alpine
RUN apk add --no-cache python3 \
 && addgroup -g 10001 sandbox \
 && adduser -D -H -u 10001 -G sandbox -h /tmp sandbox \
 && mkdir -p /app/scratch
ENV HOME=/tmp NODE_OPTIONS=--disallow-code-generation-from-strings
USER 10001:10001
WORKDIR /app/scratch
CMD ["sh"]
