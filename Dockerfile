FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/formation \
    && /opt/formation/bin/pip install --no-cache-dir --constraint /source/requirements.txt '/source[traces]'

FROM python:3.13-slim
COPY --from=build /opt/formation /opt/formation
ENV PATH=/opt/formation/bin:$PATH
USER nobody
EXPOSE 8000
ENTRYPOINT ["formation"]
CMD ["serve", "--host", "0.0.0.0"]
