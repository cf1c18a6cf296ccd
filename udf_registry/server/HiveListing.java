import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.Map;
import org.apache.hive.service.cli.SessionHandle;
import org.apache.hive.service.rpc.thrift.TProtocolVersion;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.trees.TreeNode;

/**
 * Wraps each session's parser, so that SHOW TABLES gives PyHive the table's name first, as Hive does. Its SQLAlchemy
 * dialect reads the first column, in which Spark has the schema. PyHive is known by its old protocol.
 */
public class HiveListing extends scala.runtime.AbstractFunction2 {
  private volatile Map sessions = Collections.EMPTY_MAP;

  /** From each connection's handle to its session. */
  public void watch(Map sessions) {
    this.sessions = sessions;
  }

  public Object apply(Object session, Object parser) {
    Class[] types = {ParserInterface.class};
    return Proxy.newProxyInstance(ParserInterface.class.getClassLoader(), types, new Parser(this, session, parser));
  }

  boolean isPyHive(Object session) {
    for (Object each : sessions.entrySet().toArray()) {
      Map.Entry entry = (Map.Entry) each;
      if (entry.getValue() != session) continue;
      return ((SessionHandle) entry.getKey()).getProtocolVersion() == TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6;
    }
    return false;
  }

  public static class Parser implements InvocationHandler {
    private final HiveListing listing;
    private final Object session;
    private final Object parser;

    Parser(HiveListing listing, Object session, Object parser) {
      this.listing = listing;
      this.session = session;
      this.parser = parser;
    }

    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      Object parsed;
      try {
        parsed = method.invoke(parser, arguments);
      } catch (InvocationTargetException error) {
        throw error.getCause();
      }
      boolean lists = method.getName().startsWith("parsePlan")
          && ((String) arguments[0]).matches("(?i)\\s*show tables( in \\S+)?\\s*");
      if (!lists || !listing.isPyHive(session)) return parsed;
      TreeNode columns = ((ParserInterface) parser).parsePlan("select tableName as tab_name, tableName, isTemporary");
      return columns.withNewChildren(PythonUtils.toSeq(Collections.singletonList(parsed)));
    }
  }
}
