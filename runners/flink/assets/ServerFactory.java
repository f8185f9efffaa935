package org.apache.beam.sdk.fn.server;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.beam.model.pipeline.v1.Endpoints.ApiServiceDescriptor;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.BindableService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Server;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptors;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.netty.NettyServerBuilder;

/**
 * Stands in for Beam's class of this name in the job server and in Groundswell's jobs. Beam's listens on every
 * interface whatever host it is given, and its job server runs any job that it is sent.
 */
public class ServerFactory {
  private static final String LOOPBACK = "127.0.0.1";
  private final Supplier<Integer> ports;

  private ServerFactory(Supplier<Integer> ports) {
    this.ports = ports;
  }

  public static ServerFactory createDefault() {
    return new ServerFactory(() -> 0);
  }

  public static ServerFactory createWithPortSupplier(Supplier<Integer> ports) {
    return new ServerFactory(ports);
  }

  public Server allocateAddressAndCreate(List<BindableService> services, ApiServiceDescriptor.Builder address)
      throws IOException {
    Server server = listen(services, ports.get());
    address.setUrl(LOOPBACK + ":" + server.getPort());
    return server;
  }

  public Server create(List<BindableService> services, ApiServiceDescriptor address) throws IOException {
    return listen(services, URI.create("//" + address.getUrl()).getPort());
  }

  private static Server listen(List<BindableService> services, int port) throws IOException {
    NettyServerBuilder builder = NettyServerBuilder.forAddress(new InetSocketAddress(LOOPBACK, port));
    for (BindableService service : services) {
      builder.addService(ServerInterceptors.intercept(service, GrpcContextHeaderAccessorProvider.interceptor()));
    }
    // Beam's workers send batches of any size, and ping every 20 seconds.
    return builder.maxInboundMessageSize(Integer.MAX_VALUE).permitKeepAliveTime(10, TimeUnit.SECONDS).build().start();
  }
}
