FROM debian:12-slim
WORKDIR /opt/count
COPY count .
RUN chmod +x count
ENTRYPOINT ["./count"]
CMD ["/data"]
