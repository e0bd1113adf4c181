# Build from the repository's top: docker build -f deploy/Dockerfile -t medusa .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM python:3.13-slim
RUN pip install --no-cache-dir jinja2 "pendulum>=3,<4" python-dateutil tzdata && useradd --create-home --uid 10001 medusa
COPY --from=build /src/bin/ /usr/local/bin/
USER 10001
WORKDIR /home/medusa
ENTRYPOINT ["medusa"]
