FROM --platform=$BUILDPLATFORM golang:1.26-trixie AS build
# go.mod may ask for a later patch release than the image has.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=""
RUN CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/dibs ./cmd/dibs

FROM alpine:3.22
RUN apk add --no-cache ca-certificates git tini \
    && addgroup -S -g 10001 dibs \
    && adduser -S -u 10001 -G dibs -h /data dibs
COPY --from=build /out/dibs /usr/local/bin/dibs
ENV DIBS_LISTEN=:8080 DIBS_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["dibs", "healthcheck"]
# tini reaps the helpers that git leaves behind.
ENTRYPOINT ["/sbin/tini", "--", "dibs"]
CMD ["serve"]
