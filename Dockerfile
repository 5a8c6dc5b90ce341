FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libseccomp2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 judgeweb \
    && install --directory --owner judgeweb --mode 700 /data

COPY requirements.txt /src/
RUN pip install --no-cache-dir --requirement /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt '/src[redis,typescript]' && rm -rf /src

USER judgeweb
ENV JUDGEWEB_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["judgeweb"]
CMD ["serve", "--host", "0.0.0.0"]
