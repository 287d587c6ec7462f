# The full image has the C++ compiler that pyjpegls, in the pacs extra, is built with.
FROM python:3.14 AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tumorsense \
    && /opt/tumorsense/bin/pip install --no-cache-dir ".[server,pacs]"

FROM python:3.14-slim
COPY --from=build /opt/tumorsense /opt/tumorsense
# Hugging Face Spaces runs a container as user 1000, and sends visitors to port 7860.
RUN useradd --create-home --uid 1000 tumorsense
USER 1000
ENV HOME=/home/tumorsense PATH=/opt/tumorsense/bin:$PATH
WORKDIR /home/tumorsense
EXPOSE 7860
ENTRYPOINT ["tumorsense"]
CMD ["app", "--host", "0.0.0.0", "--port", "7860"]
