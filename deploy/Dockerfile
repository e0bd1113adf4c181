# Build from the repository's top: docker build -f deploy/Dockerfile --build-arg VERSION=1.0.0 -t medusa .
# With --build-arg BASE=IMAGE, the programs are laid on that image, such as a team's Airflow, which keeps its user.
ARG BASE=builtin

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
ARG TARGETARCH
RUN GOARCH="$TARGETARCH" make build VERSION="$VERSION"

FROM python:3.12-slim AS builtin
RUN pip install --no-cache-dir jinja2 "pendulum>=3,<4" python-dateutil tzdata \
    && useradd --create-home --uid 10001 medusa \
    && install -d -o medusa -g medusa /var/lib/medusa
USER 10001
WORKDIR /home/medusa

FROM $BASE
COPY --from=build /src/bin/ /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/medusa"]
