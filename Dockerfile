FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/voicehook
WORKDIR /source
COPY requirements.txt .
RUN /opt/voicehook/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/voicehook/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /var/lib/voicehook --create-home voicehook
COPY --from=build /opt/voicehook /opt/voicehook
ENV PATH=/opt/voicehook/bin:$PATH \
    VOICEHOOK_DATA=/var/lib/voicehook/data \
    VOICEHOOK_MODELS=/var/lib/voicehook/models \
    VOICEHOOK_HOST=0.0.0.0
USER voicehook
WORKDIR /var/lib/voicehook
VOLUME /var/lib/voicehook
EXPOSE 8000
# The first start downloads the models.
HEALTHCHECK --interval=5s --timeout=15s --start-period=10m \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["voicehook"]
CMD ["serve"]
